select id, subject, answer from {{ ref('tickets') }} where state = 'solved'
