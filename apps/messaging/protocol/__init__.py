"""VCP/M as plain functions: envelopes, payloads, negotiation and plain words."""
