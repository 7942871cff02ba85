"""`quantize`: pictures and clips, saved with fewer colours."""
