"""The served page: `server` listens, `guard` lets requests in, and `site` answers them."""
