# Four VMs on a NAT network of their own. Each finds the others by name, as `db` or `db.shop.internal`.
# Put in your own SSH key.
apiVersion: labcluster.dev/v1alpha1
kind: LabNetwork
metadata: {name: shop}
spec: {domain: shop.internal}
---
apiVersion: labcluster.dev/v1alpha1
kind: LabNode
metadata: {name: proxy}
spec:
  image: debian-13
  interfaces: [{name: eth0, network: shop}]
  sshAuthorizedKeys: [ssh-ed25519 AAAAReplaceWithYourPublicKey you@example.com]
---
apiVersion: labcluster.dev/v1alpha1
kind: LabNode
metadata: {name: web}
spec:
  image: debian-13
  interfaces: [{name: eth0, network: shop}]
  sshAuthorizedKeys: [ssh-ed25519 AAAAReplaceWithYourPublicKey you@example.com]
---
apiVersion: labcluster.dev/v1alpha1
kind: LabNode
metadata: {name: db}
spec:
  image: debian-13
  interfaces: [{name: eth0, network: shop}]
  sshAuthorizedKeys: [ssh-ed25519 AAAAReplaceWithYourPublicKey you@example.com]
---
apiVersion: labcluster.dev/v1alpha1
kind: LabNode
metadata: {name: backup}
spec:
  image: debian-13
  interfaces: [{name: eth0, network: shop}]
  sshAuthorizedKeys: [ssh-ed25519 AAAAReplaceWithYourPublicKey you@example.com]
