# Put in the three values for your host, then: kubectl apply --server-side -k config/overlay
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../install
images:
  - name: labcluster
    # `make kind-up` loads this image into kind. On another cluster, name the one that you pushed.
    newName: labcluster
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: labcluster, namespace: labcluster-system}
      spec:
        template:
          spec:
            securityContext:
              # The uid of a host account that is in the libvirt group: id -u
              runAsUser: 1000
              # That group: getent group libvirt | cut -d: -f3
              supplementalGroups: [108]
