"""`model.type: auto`: the posterior averaged over dependence structures."""
