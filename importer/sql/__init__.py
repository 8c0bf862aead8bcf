"""What the catalog's store and the service's state share: addresses, connections and format versions."""
