"""A context's messages, in whatever shapes they were stored, as one provider's request."""
