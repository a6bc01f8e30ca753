"""Calls to other servers, in any protocol, under one address policy, deadline and size cap."""
