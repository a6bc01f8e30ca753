"""The heavy lane: processes that each serve one account at a time, and that the kernel preempts."""
