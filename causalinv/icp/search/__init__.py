"""Three ways through the subsets: all of them compiled, a list of them, or branch and bound."""
