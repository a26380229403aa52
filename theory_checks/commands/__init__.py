"""The commands that check the theory, one file each."""
