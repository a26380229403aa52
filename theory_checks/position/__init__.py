"""Linear general position (Assumption 3.7): is rank G(x) > d − r for every real x ≠ 0?

Row e of G(x) is Σ_e x − b_e. `search` looks for an x that fails and `confirmation` checks it exactly;
`macaulay` and `minors` prove that there is none. Where they cannot, `power` measures how likely the search
was to find one. `decision` puts these in order.
"""
