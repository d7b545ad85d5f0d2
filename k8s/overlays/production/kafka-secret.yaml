- op: add
  path: /spec/template/spec/volumes/-
  value:
    name: kafka
    secret: {secretName: kafka}
- op: add
  path: /spec/template/spec/containers/0/volumeMounts/-
  value: {name: kafka, mountPath: /secrets/kafka, readOnly: true}
- op: add
  path: /spec/template/spec/containers/0/env
  value:
    - name: OPINIONSTREAM_KAFKA_USERNAME
      valueFrom:
        secretKeyRef: {name: kafka, key: username}
