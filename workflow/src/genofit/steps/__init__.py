"""What the rules run. Only this layer knows where files go."""
