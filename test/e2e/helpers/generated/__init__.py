"""Random programs, and a judge of what tcc makes of them. See docs/development.md."""
