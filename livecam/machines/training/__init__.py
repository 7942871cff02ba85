"""Fitting, teaching and measuring. Nothing that names a machine imports from here."""
