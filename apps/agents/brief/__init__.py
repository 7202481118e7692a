"""Everything that an agent may know before it answers. `service.build` puts it together."""
