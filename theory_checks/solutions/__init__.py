"""The solutions of Theorem 3.3's equations v'∇R_e(v) = 0: every linear predictor that can be invariant."""
