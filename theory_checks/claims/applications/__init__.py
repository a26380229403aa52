"""Chapter 4: the same ideas in computer vision and in fairness."""
