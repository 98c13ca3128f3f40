tenants:
  acme:
    sources:
      - name: tickets
        kind: table
        function: "steps:tickets"
        options: {base_url: "${HELPDESK_URL}"}
        entity_type: ticket
        key: [id]
        embed: true
