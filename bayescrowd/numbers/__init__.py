"""Numbers: what each task measures, from workers who each have a bias, a scale and a noise level."""
