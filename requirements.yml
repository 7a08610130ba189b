---
# quiclab needs no other collection.
collections: []
