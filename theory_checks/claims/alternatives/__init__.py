"""Chapter 2 and Appendices C and D: robust optimisation, domain adaptation and meta-learning."""
