"""One genome-wide regression with a mixture prior, sampled block by block."""
