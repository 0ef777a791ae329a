-- What docs/sql.md of 0.2.0 grants beyond released_roles.sql. Never edit it either.

GRANT INSERT ON eventstore.calls TO shop_app;
GRANT INSERT, UPDATE ON eventstore.outlines TO shop_app;
GRANT INSERT, UPDATE, DELETE ON eventstore.waiters, eventstore.pollers, eventstore.subscriptions,
    eventstore.search_positions, eventstore.search_entries, eventstore.search_vectors TO shop_app;
