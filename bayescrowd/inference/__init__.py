"""Drivers that know no model: EM, MAP, Gibbs, NUTS, and the checks on their results."""
