# No GPU. Each worker runs the models itself: Triton's back end would run them in fp32, a worker in the fastest
# number format of its CPU.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - ../../base

patches:
  - path: worker.yaml
  - target: {name: triton}
    patch: |
      $patch: delete
      kind: any
      metadata: {name: any}
  - target: {kind: ConfigMap, name: worker-settings}
    patch: |
      - {op: remove, path: /data/OPINIONSTREAM_TRITON}
