# Nothing passes unless a policy allows it. The rule that lets clients into a server is in that server's file.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deny-by-default
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/part-of: opinionstream}
  policyTypes: [Ingress, Egress]
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: clients
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [worker, trends]}
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector: {}
    # To any address, as only you know where these are. Add a `to` with their networks, and any other port.
    - ports:
        # Kafka's usual ones. Not a range: a network plugin that lacks `endPort` would open only its first port.
        - {port: 9092}
        - {port: 9093}
        - {port: 9094}
        - {port: 9096}
        - {port: 8081} # a schema registry
        - {port: 443} # a hosted schema registry, or the alerts' webhook
