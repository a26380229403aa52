"""The search for an invariant representation of a given rank, which `IRM` runs from the highest rank down."""
