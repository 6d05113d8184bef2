"""The search as Rahnamayan, Tizhoosh and Salama published it."""
