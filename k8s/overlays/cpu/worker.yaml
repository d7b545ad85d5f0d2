apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
  namespace: opinionstream
spec:
  template:
    spec:
      containers:
        - name: worker
          image: opinionstream-embedded:0.1.0
          env:
            - name: OPINIONSTREAM_THREADS # follows the request, not the size of the node
              valueFrom:
                resourceFieldRef: {resource: requests.cpu}
          resources:
            requests: {cpu: "2", memory: 1536Mi}
            limits: {memory: 3Gi} # leaves room for `opinionstream check` beside the worker
