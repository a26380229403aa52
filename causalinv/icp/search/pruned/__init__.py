"""Branch and bound. docs/icp-search.md has the glossary and the derivation."""
