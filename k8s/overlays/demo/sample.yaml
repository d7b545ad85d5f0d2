apiVersion: batch/v1
kind: Job
metadata:
  name: sample
spec:
  backoffLimit: 20 # it fails until the broker is up
  template:
    metadata:
      labels: {app.kubernetes.io/name: sample}
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: sample
          image: opinionstream-worker:0.1.0
          args: [send, /opt/sample.jsonl, --topic=reviews, --brokers=kafka:9092]
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
