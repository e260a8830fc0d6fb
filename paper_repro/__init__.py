"""Reproduces Zhou, Liu, Platt and Meek (2014) through bayescrowd's public interface."""
