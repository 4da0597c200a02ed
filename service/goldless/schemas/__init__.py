"""The wire formats: JSON in, validated requests out."""
