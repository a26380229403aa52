"""What the linear theory needs of a model or a data set: risks, and a predictor to compare with."""
