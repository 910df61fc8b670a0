"""What the algorithms share: posing a problem, the ladder of methods, the certificate and the tie rule."""
