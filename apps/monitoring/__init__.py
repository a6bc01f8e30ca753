"""What an operator watches: `/metrics`, and `zapcore status`."""
