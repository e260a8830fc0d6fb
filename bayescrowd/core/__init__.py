"""What every kind of answer shares: ids, columns, models, graphs and fits."""
