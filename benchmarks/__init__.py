"""`make bench`: the store beside its peers, on one server, in one run."""
