name: full
about: Honours idempotency keys and finds a post by its reference.
commit_window: 5m
create:
  path: /v1/posts
  status: 201
  id_prefix: post_
  text: text
  reference: reference
keys:
  header: Idempotency-Key
  retention: 24h
  replay_header: Idempotent-Replayed
reads:
  - kind: listing
    path: /v1/posts
    page_size: 20
    largest_page: 100
  - kind: by-id
    path: /v1/posts/{id}
  - kind: lookup
    path: /v1/references/{reference:.+}
