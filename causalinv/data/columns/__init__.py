"""What each column is for, and whether it holds numbers or labels."""
