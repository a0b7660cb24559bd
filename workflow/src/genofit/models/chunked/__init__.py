"""Models of one chunk each, and the stack that combines them."""
