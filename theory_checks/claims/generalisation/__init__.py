"""Sections 3.3 to 3.6 and Appendix A: when invariance in training carries over to other environments."""
