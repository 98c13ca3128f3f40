- {record_type: node, logical_id: team_finance, labels: [Team], properties: {name: Finance, budget_owner: true}}
- {record_type: node, logical_id: team_support, labels: [Team], properties: {name: Support, budget_owner: false}}
- {record_type: node, logical_id: svc_billing_api, labels: [Service], properties: {name: Billing API}}
- record_type: edge
  logical_id: team_finance_owns_billing_api
  from_id: team_finance
  relation: TEAM_OWNS_SERVICE
  to_id: svc_billing_api
