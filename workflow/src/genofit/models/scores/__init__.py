"""`models.NAME.scores`: scores from elsewhere, as predictors beside a model's own effects.

    y = X a + S γ + the model's own effects + e

S holds the scores, each a weighted sum of the model's own standardised variants. The model is
fitted with S among its covariates, and needs to know no more. In each of its fits, γ is then
shrunk, and Sγ moves from the fixed effects into the genetic values and the variants' weights.
The baseline is fitted without S, so the scores count as genetic.
"""
