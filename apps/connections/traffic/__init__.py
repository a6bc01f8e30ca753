"""The breaker and the limiter, which every outbound call passes, token calls included."""
