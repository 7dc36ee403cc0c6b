# Three control planes behind one address. A node that stays unhealthy is built anew.
apiVersion: labcluster.dev/v1alpha1
kind: LabCluster
metadata: {name: ha}
spec:
  controlPlane: {replicas: 3}
  workers: {replicas: 2}
  recovery: Replace
