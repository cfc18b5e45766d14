"""A long run of mixed clients against a master and a replica, while things go wrong around them."""
