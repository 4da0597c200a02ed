"""One latent class model fitted to one dataset."""
