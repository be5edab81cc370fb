"""The systems under test, each behind the interface in `product`."""
