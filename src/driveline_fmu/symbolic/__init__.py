"""Formulas as data: expressions, their calculus, sparse elimination, and printers for Python and C."""
