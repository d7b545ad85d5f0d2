# What every pod shares: the restricted Pod Security level, a read-only image, and no more than it needs.
- op: add
  path: /spec/template/spec/securityContext
  value:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    fsGroup: 10001
    seccompProfile: {type: RuntimeDefault}
- op: add
  path: /spec/template/spec/containers/0/securityContext
  value:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: {drop: [ALL]}
- op: add
  path: /spec/template/spec/automountServiceAccountToken
  value: false
# Or a Service named opinionstream-redis would set OPINIONSTREAM_REDIS_PORT, and so on, in every pod.
- op: add
  path: /spec/template/spec/enableServiceLinks
  value: false
